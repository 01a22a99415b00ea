services = {
  checkout = { image = "checkout:1.9", queues = ["orders"] }
}
