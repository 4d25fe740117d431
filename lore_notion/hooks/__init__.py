"""What an assistant runs at each prompt and stop. It is quick, and never gets in the way."""
