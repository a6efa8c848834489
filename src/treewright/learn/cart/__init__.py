"""CART (Breiman, Friedman, Olshen and Stone 1984), as the R package rpart grows and prunes it."""
