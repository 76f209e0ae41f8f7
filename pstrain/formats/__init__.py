"""Read and write file formats. Each format has one module, with its reader and writer."""
