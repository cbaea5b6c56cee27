// Package report holds the data that upikit shows to people and to scripts:
// plans, statuses, events, findings and errors. Its JSON field names are a
// stable contract. It does no I/O.
package report
