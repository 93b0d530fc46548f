package results

// WithoutLocks is for the tests of packages that this one cannot import.
var WithoutLocks = withoutLocks
