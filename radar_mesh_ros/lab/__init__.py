"""What makes and judges models. A robot runs none of it."""
