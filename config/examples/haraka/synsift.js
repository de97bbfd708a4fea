// Verdicts that came with a message are forged or stale, and the spamassassin plugin leaves these two.
exports.hook_data_post = (next, connection) => {
  connection.transaction?.remove_header('X-Synsift-Verdict')
  connection.transaction?.remove_header('X-Spam-Flag')
  next()
}
