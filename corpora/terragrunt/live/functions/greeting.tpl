Hello, ${name}
