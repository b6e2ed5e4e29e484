"""Float neurons, networks and activations."""
