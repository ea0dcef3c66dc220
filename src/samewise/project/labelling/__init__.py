"""Put pairs to a person or a function, and record the answers."""
