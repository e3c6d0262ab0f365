cases:
  - state: x509.private_key_managed
    needs: [openssl]
    args: {name: $T/keys/a.key, passphrase: s3cret, makedirs: true}
    check: openssl rsa -in keys/a.key -passin pass:s3cret -check -noout; test $(stat -c %a keys/a.key) = 600
  - state: x509.certificate_managed
    needs: [openssl]
    setup: &authority |
      for key in ca www; do openssl ecparam -name prime256v1 -genkey -out $key.key; done
      openssl req -x509 -key ca.key -subj /CN=Authority -out ca.crt
    args:
      name: $T/www.crt
      signing_private_key: $T/ca.key
      signing_cert: $T/ca.crt
      public_key: $T/www.key
      CN: www
      subjectAltName: DNS:www.example.test, IP:192.0.2.1
      extendedKeyUsage: serverAuth
      append_certs: [$T/ca.crt]
    check: openssl verify -CAfile ca.crt -purpose sslserver -verify_hostname www.example.test -verify_ip 192.0.2.1 www.crt; test $(grep -c BEGIN www.crt) = 2
  - state: x509.csr_managed
    needs: [openssl]
    setup: *authority
    args: {name: $T/www.csr, private_key: $T/www.key, CN: www, Email: www@example.test, keyUsage: critical digitalSignature}
    check: openssl req -in www.csr -verify -text | grep 'Digital Signature'
  - {state: x509.pem_managed, needs: [openssl], setup: *authority, args: {name: $T/copy.crt, text: $T/ca.crt}, check: cmp ca.crt copy.crt}
