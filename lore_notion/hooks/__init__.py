"""The hooks that an assistant runs at each prompt and stop. They are quick and never fail."""
