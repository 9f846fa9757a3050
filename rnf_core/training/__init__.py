"""What to train a model on, given an audit: the treatments of doubtful labels, and the choice among them."""
