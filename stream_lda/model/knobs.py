import json,os
class K: pass
K.__dict__
for k,v in (dict(leta=.3,oeta=.05,power=.5,A=5.,ap=1.,afloor=.1,sw=4,gamma=.5,hold=2.,dim=100,it=3,vp=.2,mem=6000,margin=2.,young=1.,mindocs=6,cap=8,ep=.7,home=.33,sv=0,sa=1,ssw=5,pw=.45,mg=.012,ex=0,nov=0,beta=3,lcap=1.5,sparse=.1,rounds=5,nanch=64,bmass=1.,minmass=.1,z=6,maxb=4,dp=1,sc=.15,init=1.,lim=.08,earn=.3,ya=8000,ydocs=4,odocs=15,dbg=0,ns=2048)|json.loads(os.environ.get('KN','{}'))).items(): setattr(K,k,v)
