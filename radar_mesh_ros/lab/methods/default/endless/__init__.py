"""Training the default preset on tensors that are simulated for each batch, on the device that trains."""
