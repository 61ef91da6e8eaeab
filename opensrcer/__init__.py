"""An issue and a dollar limit in; a proven draft pull request out."""
