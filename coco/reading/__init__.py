"""What a method is given and must give, without torch."""
