"""`python -m stream_lda` is the `stream-lda` command."""

from stream_lda.cli import main

if __name__ == "__main__":
    main(prog_name="stream-lda")
