"""The light stage: 3D people, rendered by Blender one light at a time."""
