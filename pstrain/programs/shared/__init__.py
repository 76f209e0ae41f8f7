"""Groups of flags that several programs take, with the code that reads them."""
