# The acceptance run logs this user in.
apiVersion: upikit/v1
users: [tester]
