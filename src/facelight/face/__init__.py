"""Detection, landmarks, mattes and geometry."""
