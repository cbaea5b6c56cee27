// Package report defines the data that upikit shows to people and to scripts. It does no I/O.
//
// The types are what the commands print with -o json, and their JSON field names are a
// stable contract: [Preview] for `plan`, [Summary] for `up` and the other commands that run
// steps, [Status] for `status`, [Checkup] for `doctor` and [Diagnosis] for `why`. A long
// command sends each [Event] as it happens. A failure is an [Error], which may carry
// a [Finding] for each thing that is wrong.
//
// Later versions may add fields, and values of the string types.
package report
