"""`python -m kgcap.pipeline` is `kgcap`, in the form that torchrun starts."""

from .cli import main

if __name__ == "__main__":
    main(prog_name="kgcap")
