# Files what Synsift calls spam into Junk. It works with any Sieve server, and as a user's own script.
# Subscribe to Junk, or your mail program may not show it.
require ["fileinto", "mailbox"];

if header :is "X-Spam-Flag" "YES" {
  fileinto :create "Junk";
  stop;
}
