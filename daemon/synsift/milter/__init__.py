"""The milter protocol, through which Postfix and Sendmail show a message before they accept it."""
