"""Reading and replacing a user's text file."""
