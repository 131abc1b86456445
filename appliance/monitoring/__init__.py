"""What other systems are told of the door: Prometheus metrics, a health check, and MQTT."""
