"""Other people's networks, rebuilt from their descriptions to compare with. The product does not use them."""
