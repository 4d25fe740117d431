"""What each page shows: it calls operations, and looks up the rows that their answers name."""
