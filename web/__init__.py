"""The dashboard's templates, styles and scripts."""
