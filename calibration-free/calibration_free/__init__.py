"""The ground plane, learnt from the boxes of the people who stand on it."""
