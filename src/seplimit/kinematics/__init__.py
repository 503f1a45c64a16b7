"""Detection of four-vectors among the columns, and the observables computed from them."""
