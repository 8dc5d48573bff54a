"""What `./dev` runs. None of it is part of the product."""
