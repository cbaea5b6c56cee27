package report

// Credentials are the secrets that let a person in. Only `upikit credentials` prints them.
type Credentials struct {
	ConsoleURL string `json:"consoleURL,omitempty"`
	APIURL     string `json:"apiURL"`
	Username   string `json:"username"`
	Password   string `json:"password"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// LoginCommand logs Username in with oc, which asks for the password. It is empty until the cluster is installed.
	LoginCommand string `json:"loginCommand,omitempty"`
}

// Login is one of lab.yaml's users. It has either the password that upikit made, or the file that holds one.
type Login struct {
	Username     string `json:"username"`
	Password     string `json:"password,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
}
