"""A proxy between any assistant and its model, which adds memory and keeps a session in budget."""
