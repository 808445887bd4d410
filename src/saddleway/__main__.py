"""`python -m saddleway`."""

from saddleway.cli import console

if __name__ == "__main__":
    console()
