# Appended to cassandra.yaml. TLS is optional on the client port, and a login is required.
authenticator: PasswordAuthenticator
client_encryption_options:
  enabled: true
  optional: true
  require_client_auth: true
  ssl_context_factory:
    class_name: org.apache.cassandra.security.PEMBasedSslContextFactory
  keystore: $server_file
  truststore: $ca_file
