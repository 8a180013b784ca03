"""Both pipelines in plain PyTorch, written for this project as its peers. They share no code with the package."""
