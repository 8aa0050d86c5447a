"""Work on more than one photo: folders, clips and the camera."""
