"""The rounding, overflow and accumulation rules, written once for every kind of integer."""
