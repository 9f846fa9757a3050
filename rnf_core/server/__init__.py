"""Running the dashboard: who is let in, and long work in processes of its own."""
