"""Several doors as one site: who belongs to it, the records that they share, and the broker between them."""
