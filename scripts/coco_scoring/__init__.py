"""Seeded COCO datasets, and pycocotools as the judge of `sennet eval`."""
