package report

// Credentials are the cluster's URLs and its admin login. Only `upikit credentials` prints them.
type Credentials struct {
	ConsoleURL string `json:"consoleURL,omitempty"`
	APIURL     string `json:"apiURL"`
	Username   string `json:"username"`
	Password   string `json:"password"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// LoginCommand logs Username in with oc, which asks for the password. It is empty until the cluster is installed.
	LoginCommand string `json:"loginCommand,omitempty"`
}

// Login is a user from lab.yaml. It has either a password that upikit generated, or the path of a password file.
type Login struct {
	Username     string `json:"username"`
	Password     string `json:"password,omitempty"`
	PasswordFile string `json:"passwordFile,omitempty"`
}
