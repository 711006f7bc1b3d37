"""`python -m purrceptron` is the `purr` command."""

from purrceptron._command import main

raise SystemExit(main())
