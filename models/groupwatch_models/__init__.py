"""Networks and fitted weights: where they come from and how they are made."""
