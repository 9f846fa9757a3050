"""What people look at: figures, HTML and the contact sheet."""
