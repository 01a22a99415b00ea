services = {
  web = { image = "web:5.2", replicas = 2 }
}
