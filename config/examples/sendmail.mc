dnl Synsift as a milter. Put this in /etc/mail/sendmail.mc, after any other filter and before the MAILER lines.
dnl Run `synsift serve`, rebuild sendmail.cf and restart Sendmail.
dnl While Synsift is down senders are told to try again. Without F=T mail passes unscanned instead.
INPUT_MAIL_FILTER(`synsift', `S=inet:8895@127.0.0.1, F=T, T=S:1m;R:5m;E:5m')dnl
