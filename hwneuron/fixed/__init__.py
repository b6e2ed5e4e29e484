"""Fixed-point formats: their spellings, width algebra and conversions."""
