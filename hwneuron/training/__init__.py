"""Learning rules, on float or fixed-point arithmetic."""
