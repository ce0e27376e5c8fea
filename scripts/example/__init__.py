"""Makes the bundled example in docs/example/. Run it with scripts/make-example."""
