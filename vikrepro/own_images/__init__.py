"""What only `notebooks/own_images.ipynb` needs."""
