services = {
  checkout = { image = "checkout:1.8", replicas = 2, memory = 1024, queues = ["orders", "refunds"] }
  ledger   = { image = "ledger:3.1" }
}
